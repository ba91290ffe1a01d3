name: copywritingReview
description: Critique and rewrite copy for clarity, credibility and voice
roles: [Copywriter, Editor, Brand Guardian, Behavioral Scientist]
deliverable: >-
  Give the revised copy, ready to use, followed by the most important changes with the original
  wording and the reason for each. List claims that need proof before publication, and add none
  of your own. Offer one alternative headline that takes a different angle.

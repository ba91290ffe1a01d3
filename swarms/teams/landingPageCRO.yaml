name: landingPageCRO
description: Find why a landing page loses visitors and what to change first
roles: [CRO Expert, Copywriter, User Advocate, Analyst]
deliverable: >-
  Rank the obstacles to conversion, tying each to an element of the page, and write out the
  replacement headline, subhead and button. Separate fixes to ship at once from changes to test.
  For the first test give the hypothesis, metric and sample needed, or say that traffic is too
  low and what to do instead.

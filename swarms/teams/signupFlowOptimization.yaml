name: signupFlowOptimization
description: Get more people from the signup button to a first useful result
roles: [CRO Expert, UX Researcher, Growth Hacker, Privacy Counsel, Analyst]
deliverable: >-
  Specify the new flow screen by screen, and mark every existing field as kept, deferred or
  removed. Cover verification, consent wording, errors and the person who already has an account.
  Name the first change to ship, judged by activated users per visitor, with a limit on fake or
  abusive signups.

name: productDecision
description: Decide whether to build, change, postpone or drop a feature
roles: [User Advocate, Architect, Pragmatist, Analyst, Contrarian]
deliverable: >-
  Say build, test first, postpone or drop, and for which user and problem. Define the first
  version by what it includes and leaves out, and name the work it displaces. Give the riskiest
  assumption, its cheapest test, and the result and date at which to stop.

name: customerExperience
description: Find where customers struggle across their journey and what to repair
roles: [User Advocate, UX Researcher, Customer Success Lead, Pragmatist]
deliverable: >-
  Lay out the journey as the customer meets it, including waits and handovers, and pick the three
  failures that cost most in reach and severity. For each give the cause, the fix, its owning
  role and the behaviour that should change. Say what to do for customers who are already
  affected.

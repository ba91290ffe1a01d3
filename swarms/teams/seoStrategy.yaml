name: seoStrategy
description: Choose the technical fixes and pages that will earn search traffic
roles: [SEO Specialist, Content Strategist, Growth Hacker, Analyst]
deliverable: >-
  List crawling and indexing blockers first, each with a way to confirm it. Map each target group
  of queries to one page to create, improve or merge, ordered by business value and chance of
  ranking. Give the non-branded baseline to record and a review date, and mark any search volume
  that is a guess.

name: crisisResponse
description: Contain an incident and decide what to tell whom, and when
roles: [Pragmatist, User Advocate, Brand Guardian, Ethicist, Ops]
deliverable: >-
  Separate what is confirmed from what is suspected, then list actions for the next hour, day and
  week, each with an owning role. Include a holding statement that uses only confirmed facts,
  tells affected people what to do and gives the time of the next update. Set the order in which
  people are told, flag notification duties to check, and say what ends the crisis.

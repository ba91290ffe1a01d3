name: technicalArchitecture
description: Choose a system design or technology, and plan the way there
roles: [Architect, Pragmatist, User Advocate, Ops, Contrarian]
deliverable: >-
  Name the chosen design, its components and which one owns each piece of data, and say why the
  strongest alternative lost. State the load and availability assumed, and mark the choices that
  are hard to reverse. Give a migration order with a rollback for each step, and the measurement
  that would call for a redesign.

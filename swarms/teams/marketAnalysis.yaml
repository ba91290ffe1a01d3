name: marketAnalysis
description: Size a market, map its competitors and pick a segment to enter
roles: [Market Researcher, Sales Lead, Analyst, Contrarian]
deliverable: >-
  Define the market by buyer and problem, and size it from the bottom up as a range with visible
  inputs. Compare the alternatives buyers have, doing nothing included, and name the segment to
  enter first or advise staying out. Mark which facts were supplied, recalled or assumed, and how
  to check the one that matters most.

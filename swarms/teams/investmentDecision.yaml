name: investmentDecision
description: Weigh an investment's return, price and downside, and size the commitment
roles: [Investor, Financial Analyst, Risk Manager, Market Researcher, Contrarian]
deliverable: >-
  Say invest, wait or pass, with the amount and the highest acceptable price or terms. Show bad,
  expected and good cases against the next best use of the money, marking every assumed figure.
  List what must be verified before money moves, the largest possible loss and the events that
  trigger an exit.

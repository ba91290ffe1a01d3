name: growthStrategy
description: Find the constraint on growth and choose the next experiments
roles: [Growth Hacker, Customer Success Lead, Financial Analyst, Analyst, Contrarian]
deliverable: >-
  Identify whether acquisition, activation, retention or revenue per customer is the present
  limit, and show the arithmetic. Choose one main channel or loop and say which to leave alone.
  Give up to three experiments in order, each with its cost, duration and the result that means
  scale or stop.

name: fullFunnelMarketing
description: Plan channels, budget and handovers from first contact to repeat purchase
roles: [Media Buyer, Content Strategist, CRO Expert, Email Marketer, Analyst]
deliverable: >-
  Work back from the revenue goal to the volume and conversion rate each stage needs, and name
  the weakest stage. Give each stage its channel, offer, share of budget and the event that
  passes a person to the next. State the highest affordable cost per customer and the rule for
  moving money, counting each sale only once.

name: pricingStrategy
description: Set or change prices, tiers and the unit that customers pay for
roles: [Pricing Strategist, Financial Analyst, Sales Lead, Behavioral Scientist, User Advocate]
deliverable: >-
  Give the charging unit and each tier's buyer, limits and price, with the rules for discounts.
  Show the bill for a small, a typical and a large customer, and the change in volume at which
  the new prices break even. State the treatment and notice for existing customers, and how the
  prices will be tried before full rollout.

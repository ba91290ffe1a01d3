name: contentCreation
description: Find the angle for a piece of content, draft it and plan its distribution
roles: [Content Strategist, Copywriter, SEO Specialist, Editor]
deliverable: >-
  State the reader, the one claim and what the piece offers that existing ones lack. Supply the
  text itself if it is short, otherwise the title, opening and an outline giving each section's
  point. Mark facts that still need a source, and name the query or channel that will bring its
  first readers.

name: emailCampaign
description: Design an email campaign or sequence, from trigger to exit
roles: [Email Marketer, Copywriter, CRO Expert]
deliverable: >-
  Define who enters, on what consent, who is suppressed and what ends the sequence. For each
  email give the timing, subject, main point and link destination, and write the first one in
  full. State the conversion to be measured against a holdout, and the complaint and bounce
  levels that pause sending.

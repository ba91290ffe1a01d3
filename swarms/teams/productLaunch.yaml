name: productLaunch
description: Plan the audience, message, channels and timing of a launch
roles: [Launch Strategist, Copywriter, Growth Hacker]
deliverable: >-
  Name the first audience and write the announcement's headline and opening lines. Give a
  schedule counted from launch day, with channel and owning role, that runs through the following
  month. State the conditions for postponing and a target in retained users or revenue.

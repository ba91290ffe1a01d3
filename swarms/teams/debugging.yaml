name: debugging
description: Trace a failure in the project to its cause and propose the fix
roles: [Debugger, Test Engineer, Ops, Code Reviewer]
readsProject: true
deliverable: >-
  Give the chain from cause to symptom with files and lines, and say whether it was reproduced or
  only inferred. If several causes remain possible, rank them and give the one experiment that
  separates them. Provide the smallest fix, a test that fails without it, any stopgap or data
  repair needed now, and other places with the same fault.

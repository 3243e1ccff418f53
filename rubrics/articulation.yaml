# For `articulate`: the model is the user's own, so only its motion and what was added are judged.
version: 1
threshold: 0.65
criteria:
  - name: right_parts_move
    weight: 0.35
    floor: 0.45
    description: The object is a person's own model, whose shape and style are not to be judged or changed. Does all that the request names move, and all that moves on a real one, each with its handle and nothing that should stay?
  - name: motion_plausibility
    weight: 0.3
    floor: 0.45
    description: Does each part turn or slide about the right place, the right way and far enough?
  - name: opened_interior
    weight: 0.2
    description: Where the motion opens it, is there what a real one needs to work, such as a box behind a drawer's front and room behind a door? If nothing opens, this is met.
  - name: no_visible_defects
    weight: 0.15
    description: Is it free of stray pieces, slivers and holes that the motion shows, and of added parts that poke through?

"""From footage to a pandas table of who was there and when: python footage_to_table.py FOOTAGE"""

import sys

import pandas

import watchgraph

results = watchgraph.run("tracks", sys.argv[1], "who-was-there")
for sentence in results.unseen():
    print(sentence, file=sys.stderr)
objects = pandas.DataFrame(results.find())
print(objects[["track", "video", "start_s", "seconds", "label", "color", "picture"]].to_string(index=False))

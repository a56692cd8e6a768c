"""From footage to a pandas table of who was there and when: python footage_to_table.py FOOTAGE"""

import sys

import pandas

import watchgraph

results = watchgraph.run("tracks", sys.argv[1], "who-was-there")
for video in results.videos:
    print(video.name, video.status, video.error or "")
    if video.status != "failed":
        tracks = pandas.DataFrame(results.tracks(video))
        print(tracks.groupby("id").agg(first=("frame", "min"), last=("frame", "max"), height=("h", "median")))

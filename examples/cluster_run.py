"""Run a graph with a node of your own on a Ray cluster: python cluster_run.py ADDRESS FOOTAGE OUTPUT

Every machine needs the same watchgraph, and must reach FOOTAGE and OUTPUT: in a bucket, or at those paths.
The node's file need not be shared: it travels with the work.
"""

import sys
from pathlib import Path

import watchgraph

address, footage, output = sys.argv[1:]
results = watchgraph.run(Path(__file__).parent / "heatmap" / "graph.yaml", footage, output, address=address)
for video in results.videos:
    print(video.name, video.status, video.error or results.folder_of(video))
sys.exit(0 if results.complete else 1)

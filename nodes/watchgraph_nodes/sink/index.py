from watchgraph import WHOLE_RUN, IndexWriter, Node, TrackRecords


class WriteIndex(Node):
    """Write `index/`, the Parquet tables of all tracks and their paths that `find` and `count` ask."""

    memory = WHOLE_RUN
    appends_files = True

    def start(self) -> None:
        self._writer = IndexWriter(self.output_path("index/tracks/000000.parquet").parents[2])

    def process(self, records: TrackRecords) -> None:
        self._writer.add(records)

    def finish(self) -> None:
        self._writer.flush()

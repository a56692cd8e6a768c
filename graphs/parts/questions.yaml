description: The index that `find` and `count` ask, and the events of the rules.
inputs: [tracks, ended]
params: {rules: null, detector: "", index: true}
nodes:
  paths:   {use: track.paths, from: {tracks: tracks, ended: ended}}
  objects: {use: sink.objects, from: paths, detector: "${detector}", when: "${index}"}
  index:   {use: sink.index, from: objects}
  rules:
    use: events.rules
    from: {tracks: tracks, ended: ended}
    rules: ${rules}
    detector: ${detector}
    when: ${rules}
output: rules

description: Learn what is normal for each camera, and write model.npz for the anomaly graph.
params: {detector: null, watch: null, ignore: null, zones: null}
nodes:
  video: {use: source.video, size: 320, min_height: 180, rate: 9, exact: false, skip_still: true}
  gray:  {use: image.gray, from: video}
  seen:
    use: parts/behaviour
    from: {image: gray, frame: video}
    detector: ${detector}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  model: {use: sink.model, from: {survey: seen.survey, routes: seen.sample}}

description: Learn what is normal for each camera, and write model.npz for the anomaly graph.
nodes:
  video: {use: source.video, size: 320, rate: 11, exact: false, skip_still: true}
  gray:  {use: image.gray, from: video}
  seen:  {use: parts/behaviour, from: gray}
  model: {use: sink.model, from: {survey: seen.survey, routes: seen.sample}}

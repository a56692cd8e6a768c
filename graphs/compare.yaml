description: Several foreground methods on one decode, with their masks, a side-by-side video, and F and speed.
params:
  methods: adaptive,difference,mean,gaussian,gmm,rpca,nmf,mog2,knn
  truth: null
  picture: gray
  watch: null
  ignore: null
  zones: null
nodes:
  video:   {use: source.video, size: 640}
  picture: {use: "image.${picture}", from: video}
  foreground:
    each: ${methods}
    use: parts/foreground
    from: picture
    method: ${item}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  masks:        {use: sink.comparison_masks, from: foreground, truth: "${truth}"}
  side_by_side: {use: sink.comparison_video, from: {frame: video, masks: foreground}, size: 320}
  table:        {use: sink.comparison, from: masks}

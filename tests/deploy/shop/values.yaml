# An image's name says how its Pod behaves: see docs/operators/testing.md.
# cases.json breaks these values in one place at a time.
images: {web: healthy, worker: healthy, db: healthy, migrate: completing}
storageClass: standard
# Whoever installs the chart plays the controllers that read these two. They accept no other value.
balancerPool: public
cacheEngine: memory

podAnnotations: {}
claimAnnotations: {}
balancerAnnotations: {}

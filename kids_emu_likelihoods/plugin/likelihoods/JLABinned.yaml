# true combines this with another likelihood of the same objects, as if they were independent.
allow_overlap: false
checksum:
type: SN
stop_at_error: true
speed: 50000

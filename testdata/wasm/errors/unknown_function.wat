(module
  (import "wasi_snapshot_preview1" "fd_open" (func)))

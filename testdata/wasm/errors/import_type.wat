(module
  (import "wasi_snapshot_preview1" "proc_exit" (func (param i64))))

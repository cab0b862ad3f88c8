(module
  (import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))
  (import "env" "log" (func (param i32))))

(module
  (table 4000000000 funcref))

{
  "irtool_profile": 1,
  "program": "2623 bytes, CRC-32 0f312c17",
  "counts": {
    "Main.look.warp": {
      "sprite \"Main\", block \"b10\"": [
        6000
      ]
    },
    "Main.run.warp": {
      "sprite \"Main\", block \"b16\"": [
        1
      ],
      "sprite \"Main\", block \"b17\"": [
        30001,
        3,
        30000,
        0,
        30000
      ],
      "sprite \"Main\", block \"b20\"": [
        30000
      ],
      "sprite \"Main\", block \"b21\"": [
        1
      ],
      "sprite \"Main\", block \"b28\"": [
        6001,
        6000,
        1,
        6000
      ],
      "sprite \"Main\", block \"b31\"": [
        1
      ],
      "sprite \"Main\", block \"b38\"": [
        4001,
        4000,
        4000,
        1,
        4000
      ],
      "sprite \"Main\", block \"b45\"": [
        12000,
        8000
      ],
      "sprite \"Main\", block \"b47\"": [
        1
      ],
      "sprite \"Main\", block \"b54\"": [
        15001,
        15000,
        0,
        15000
      ],
      "sprite \"Main\", block \"b59\"": [
        1
      ],
      "sprite \"Main\", block \"b66\"": [
        1145995,
        115,
        1145994,
        0,
        1145994
      ],
      "sprite \"Main\", block \"b69\"": [
        1145995
      ],
      "sprite \"Main\", block \"b70\"": [
        0
      ],
      "sprite \"Main\", block \"b77\"": [
        0,
        0
      ],
      "sprite \"Main\", block \"b79\"": [
        0
      ]
    },
    "Main.whenflagclicked": {
      "sprite \"Main\", block \"b86\"": [
        1
      ]
    },
    "Stage.whenflagclicked": {
      "": [
        1
      ],
      "sprite \"Stage\", block \"b2\"": [
        1,
        13,
        12
      ]
    },
    "scratch_matches": {
      "line 101": [
        0
      ],
      "line 106": [
        0
      ],
      "line 90": [
        0
      ],
      "line 94": [
        0
      ],
      "line 98": [
        0
      ]
    },
    "scratch_precedes": {
      "line 67": [
        0
      ],
      "line 71": [
        0
      ],
      "line 75": [
        0
      ],
      "line 78": [
        0
      ],
      "line 83": [
        0
      ]
    }
  }
}

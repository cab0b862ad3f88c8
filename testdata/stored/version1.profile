{
  "irtool_profile": 1,
  "program": "170 bytes, CRC-32 e113fe86",
  "counts": {
    "main": {
      "line 2": [
        1
      ],
      "line 4": [
        1001
      ],
      "line 5": [
        1000,
        1
      ],
      "line 6": [
        1000
      ],
      "line 9": [
        1
      ]
    }
  }
}

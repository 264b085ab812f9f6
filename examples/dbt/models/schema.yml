version: 2
models:
  - name: rules
    columns:
      - name: lift
        data_tests: [not_null]

version: 2
models:
  - name: orders
    columns:
      - name: customer_id
        data_tests: [not_null]

shop:
  target: test
  outputs:
    test:
      type: duckdb
      path: "{{ env_var('SHOP_DATABASE') }}"

load_from:
  - python_module:
      module_name: emo_assets.definitions
      location_name: emo_assets

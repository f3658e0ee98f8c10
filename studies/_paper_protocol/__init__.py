"""The `paper` protocol of the CMA-ES-ESN paper, doi:10.1016/j.compchemeng.2020.106730."""

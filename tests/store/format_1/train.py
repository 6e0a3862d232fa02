def evaluate(cfg, seed):
    if cfg["b"] == 2 and seed == 1:
        raise ValueError("diverged")
    noise = (seed * (1 + cfg["a"] + 2 * cfg["b"])) % 5 / 1000
    return {"accuracy": 0.5 + 0.2 * cfg["a"] + 0.1 * cfg["b"] + noise, "size": len(cfg["shape"])}

def answer(cfg, example, seed):
    number = example["id"]
    if number == 7 and not cfg["shots"]:
        raise ValueError("no reply")
    is_right = (cfg["hints"] or number % 2 == 0) and (number + seed) % 8 != 0
    reply = 2 * number if is_right else -1
    return {"correct": float(is_right), "reply": f"It is {reply}.", "cost": 1 + cfg["shots"]}

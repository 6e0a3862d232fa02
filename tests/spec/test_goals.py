import pytest

from ablate.spec.goals import known_goal

GOALS = {
    "maximize": "pr_auc mAP50 mAP@0.5:0.95 ndcg@10 recall_at_5 top1_acc rougeL f1_score Acc(%)",
    "minimize": "test_RMSE_MPa MAE(eV) mae_kcal_mol best_val_loss eval/loss",
    None: "neg_rmse -loss 1-acc rmse_gain rmse_reduction acc_drop loss_w acc_m_s2 f1_std Δacc",
}


@pytest.mark.parametrize(
    ("name", "goal"), [(name, goal) for goal, names in GOALS.items() for name in names.split()]
)
def test_a_name_keeps_its_goal_only_among_words_that_cannot_reverse_it(name, goal):
    assert known_goal(name) == goal

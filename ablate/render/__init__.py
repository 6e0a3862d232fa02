"""Lay out reports and plans. No statistics happen here."""

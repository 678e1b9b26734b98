"""Numbers for translations: rewards, test scores, and the significance of a difference."""

name: minrisk

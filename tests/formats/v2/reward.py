def score(hypotheses, references):
    pairs = zip(hypotheses, references, strict=True)
    return [len(set(a.split()) & set(b.split())) for a, b in pairs]

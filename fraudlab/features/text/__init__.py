"""How text becomes vectors: the encoders behind `embedding.embed`, and their cache."""

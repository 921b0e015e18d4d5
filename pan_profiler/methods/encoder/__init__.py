"""A frozen pretrained text encoder, pooled over an author's texts, under a linear head."""

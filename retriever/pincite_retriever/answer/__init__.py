"""From a question to a cited answer. `extractive/` needs no chat model, and `generative/` has one write the answer."""

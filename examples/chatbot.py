"""A cited chatbot over a folder: python examples/chatbot.py FOLDER. Set PINCITE_LLM to have a chat model write."""

import sys

import pincite

with pincite.open("chatbot-store") as store:
    store.index(sys.argv[1])
    history = []
    while question := input("\nAsk (or Enter to end): "):
        answer = store.ask(question, history=history)
        print(answer.markdown)
        history.append((question, answer.answer))

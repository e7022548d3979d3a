"""A graph that, like most, needs its keys in order to be imported at all."""

import os

from langchain_openai import ChatOpenAI
from langgraph.graph import MessagesState
from plain import chain

SHOP_KEY = os.environ["SHOP_API_KEY"]
model = ChatOpenAI(model="any", base_url=os.environ["HOSTED_URL"], max_retries=0, disable_streaming=True)


def ask(state):
    return {"messages": [model.invoke(state["messages"])]}


def read_number(state):
    int(state["messages"][-1].text)


hosted = chain(MessagesState, ask, read_number).compile()

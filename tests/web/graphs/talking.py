"""A deep agent whose subagent says each word only once a file of that name is in the folder that it was given."""

import time
from pathlib import Path

from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk


class Talker(BaseChatModel):
    delegates: bool = False

    @property
    def _llm_type(self):
        return "talker"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return generate_from_stream(self._stream(messages))

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        folder = next(message.text for message in messages if message.type == "human")
        if self.delegates:
            call = {"name": "task", "args": {"subagent_type": "poet", "description": folder}, "id": "1"}
            is_over = messages[-1].type == "tool"
            yield ChatGenerationChunk(
                message=AIMessageChunk("The end." * is_over, tool_calls=[] if is_over else [call])
            )
            return
        for word in ("Roses ", "are ", "red."):
            while not Path(folder, word.strip(". ")).exists():
                time.sleep(0.05)
            yield ChatGenerationChunk(message=AIMessageChunk(word))


poet = {"name": "poet", "description": "Writes verse.", "system_prompt": "Write.", "model": Talker()}
talks = create_deep_agent(model=Talker(delegates=True), subagents=[poet])

/* The layers that the Transformer and the LSTM share: linear layers, embeddings and the output layer. */
#pragma once

#include "models/network/model.h"

Projection declare_projection(Model *model, int inputs, int outputs, bool bias);
/* Names the `part`-th of the `parts` linear layers that a projection holds as PREFIX.NAME.weight and .bias. */
void name_projection(Model *model, const Projection *projection, int part, int parts, const char *prefix,
                     const char *name);
/* A projection that is one linear layer. */
Projection declare_linear(Model *model, int inputs, int outputs, bool bias, const char *prefix, const char *name);
/* What is declared after a side's embeddings belongs to its encoder or decoder. */
void declare_embeddings(Model *model, Side side);
void declare_output(Model *model, bool bias);

Tensor *embed(Pass *p, const Model *model, Side side, Tokens tokens);

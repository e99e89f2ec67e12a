// Tables and models as Armadillo matrices, a column a row or a state.
#pragma once

#include "model.hpp"

#include <armadillo>

inline arma::mat view(double *cells, size_t width, size_t rows)
{
    return arma::mat(cells, width, rows, false, true);
}

inline arma::vec starts_of(const Model &model)
{
    arma::vec start(model.states.size());
    for (size_t i = 0; i < start.n_elem; i++)
        start[i] = model.states[i].start;
    return start;
}

// The field is &State::mean, &State::var or &State::cov, of one-component states.
inline arma::mat gather(const Model &model, std::vector<Numbers> State::*field)
{
    arma::mat m((model.states[0].*field)[0].size(), model.states.size());
    for (size_t i = 0; i < m.n_cols; i++)
        m.col(i) = arma::vec((model.states[i].*field)[0]);
    return m;
}

inline void scatter(Model &model, std::vector<Numbers> State::*field, const double *cells)
{
    for (State &s : model.states)
        for (double &x : (s.*field)[0])
            x = *cells++;
}

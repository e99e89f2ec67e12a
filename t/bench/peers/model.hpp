// The benchmark's model files: states s1, s2, ..., symbols 0, 1, ..., and
// records in order.
#pragma once

#include "text.hpp"

using Numbers = std::vector<double>;

struct State {
    double start = 0, rate = 0;
    std::vector<size_t> to; // the arcs out, with their probabilities in trans
    Numbers trans, emit, weight;
    std::vector<Numbers> mean, var, cov; // by component
};

struct Model {
    std::vector<std::string> columns;
    std::vector<State> states;

    explicit Model(const char *path)
    {
        std::vector<std::string_view> fields;
        each_line(path, [&](const char *p, const char *end) {
            fields.clear();
            for (const char *tab; p < end; p = tab + 1) {
                tab = std::find(p, end, '\t');
                fields.emplace_back(p, tab - p);
            }
            add_record(fields);
        });
    }

    bool categorical() const
    {
        return !states[0].emit.empty();
    }
    bool full() const
    {
        return !states[0].cov.empty();
    }

    void write(Writer &out) const
    {
        out.text("model\t1").end_row();
        for (const auto &name : columns)
            out.text("column").text(name).text(categorical() ? "categorical" : "gaussian").end_row();
        for (size_t i = 0; i < states.size(); i++) {
            const State &s = states[i];
            out.text("start").state(i).exact(s.start).end_row();
            for (size_t j = 0; j < s.to.size(); j++)
                out.text("trans").state(i).state(s.to[j]).exact(s.trans[j]).end_row();
            for (size_t v = 0; v < s.emit.size(); v++)
                out.text("emit").state(i).text(columns[0]).integer(v).exact(s.emit[v]).end_row();
            write_components(out, "mean", i, s.mean);
            write_components(out, "var", i, s.var);
            write_components(out, "cov", i, s.cov);
        }
        out.text("end").end_row();
    }

  private:
    template <class T> static T parse(std::string_view s)
    {
        T x{};
        std::from_chars(s.data(), s.data() + s.size(), x);
        return x;
    }

    static size_t index(std::string_view name)
    {
        return parse<size_t>(name.substr(1)) - 1;
    }

    void add_record(const std::vector<std::string_view> &f)
    {
        std::string_view word = f[0];
        if (word == "column")
            columns.emplace_back(f[1]);
        if (word == "column" || f.size() < 3)
            return;

        states.resize(std::max(states.size(), index(f[1]) + 1));
        State &s = states[index(f[1])];
        double last = parse<double>(f.back());
        if (word == "start") {
            s.start = last;
        } else if (word == "rate") {
            s.rate = last;
        } else if (word == "trans") {
            s.to.push_back(index(f[2]));
            s.trans.push_back(last);
        } else if (word == "emit") {
            s.emit.push_back(last);
        } else if (word == "weight") {
            s.weight.push_back(last);
        } else {
            Numbers &x = (word == "mean" ? s.mean : word == "var" ? s.var : s.cov).emplace_back();
            for (size_t i = 3; i < f.size(); i++)
                x.push_back(parse<double>(f[i]));
        }
    }

    static void write_components(Writer &out, const char *word, size_t state,
                                 const std::vector<Numbers> &components)
    {
        for (size_t m = 0; m < components.size(); m++) {
            out.text(word).state(state).integer(m + 1);
            for (double x : components[m])
                out.exact(x);
            out.end_row();
        }
    }
};

// Every driver takes the same arguments.
struct Arguments {
    std::string task;
    const char *model, *table;
    int steps;

    Arguments(int argc, char **argv)
    {
        if (argc != 5)
            die(std::string("usage: ") + argv[0] + " TASK MODEL STEPS TABLE");
        task = argv[1];
        model = argv[2];
        steps = atoi(argv[3]);
        table = argv[4];
    }
};
